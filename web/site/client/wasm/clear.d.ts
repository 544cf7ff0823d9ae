/* tslint:disable */
/* eslint-disable */
import type { Face, Verdict } from "../types.js";


/**
 * The detector of a face model.
 */
export class Finder {
    free(): void;
    [Symbol.dispose](): void;
    /**
     * The faces in a picture file, from left to right. There is at least one.
     */
    find(params: string, photo: Uint8Array | number[]): Face[];
    /**
     * Prepares the file, if it is the one that the key parameters name.
     */
    constructor(params: string, file: Uint8Array | number[]);
}

/**
 * The front of a split model.
 */
export class Front {
    free(): void;
    [Symbol.dispose](): void;
    /**
     * Prepares the file, if it is the one that the key parameters name.
     */
    constructor(params: string, file: Uint8Array | number[]);
    /**
     * Checks one input or several stacked, and turns them into what is encrypted.
     */
    run(values: Float32Array | number[], from_picture: boolean): Float32Array<ArrayBuffer>;
}

/**
 * Whether two decrypted embeddings show one person.
 */
export function compare(params: string, first: Float64Array | number[], second: Float64Array | number[]): Verdict;

/**
 * The model's input for an aligned face.
 */
export function preprocess(params: string, width: number, height: number, rgba: Uint8Array | number[]): Float32Array<ArrayBuffer>;

export type InitInput = RequestInfo | URL | Response | BufferSource | WebAssembly.Module;

export interface InitOutput {
    readonly memory: WebAssembly.Memory;
    readonly __wbg_finder_free: (a: number, b: number) => void;
    readonly __wbg_front_free: (a: number, b: number) => void;
    readonly compare: (a: number, b: number, c: number, d: number, e: number, f: number) => [number, number, number];
    readonly finder_find: (a: number, b: number, c: number, d: number, e: number) => [number, number, number];
    readonly finder_new: (a: number, b: number, c: number, d: number) => [number, number, number];
    readonly front_new: (a: number, b: number, c: number, d: number) => [number, number, number];
    readonly front_run: (a: number, b: number, c: number, d: number) => [number, number, number, number];
    readonly preprocess: (a: number, b: number, c: number, d: number, e: number, f: number) => [number, number, number, number];
    readonly __wbindgen_externrefs: WebAssembly.Table;
    readonly __wbindgen_malloc: (a: number, b: number) => number;
    readonly __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
    readonly __wbindgen_free: (a: number, b: number, c: number) => void;
    readonly __externref_table_dealloc: (a: number) => void;
    readonly __wbindgen_start: () => void;
}

export type SyncInitInput = BufferSource | WebAssembly.Module;

/**
 * Instantiates the given `module`, which can either be bytes or
 * a precompiled `WebAssembly.Module`.
 *
 * @param {{ module: SyncInitInput }} module - Passing `SyncInitInput` directly is deprecated.
 *
 * @returns {InitOutput}
 */
export function initSync(module: { module: SyncInitInput } | SyncInitInput): InitOutput;

/**
 * If `module_or_path` is {RequestInfo} or {URL}, makes a request and
 * for everything else, calls `WebAssembly.instantiate` directly.
 *
 * @param {{ module_or_path: InitInput | Promise<InitInput> }} module_or_path - Passing `InitInput` directly is deprecated.
 *
 * @returns {Promise<InitOutput>}
 */
export default function __wbg_init (module_or_path: { module_or_path: InitInput | Promise<InitInput> } | InitInput | Promise<InitInput>): Promise<InitOutput>;

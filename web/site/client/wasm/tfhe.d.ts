/* tslint:disable */
/* eslint-disable */
import type { Bytes, KeyInfo, KeyParams, Output, Preview } from "../types.js";


/**
 * Decrypts a result file: one output for each input.
 */
export function decrypt(secret: Uint8Array | number[], params: KeyParams, file: Uint8Array | number[]): Output[];

/**
 * Checks a secret key file, and returns what is public about it.
 */
export function describeKey(secret: Uint8Array | number[]): KeyInfo;

/**
 * Checks and encrypts one input or several stacked, and returns the encrypted input file.
 */
export function encrypt(secret: Uint8Array | number[], params: KeyParams, values: Float32Array | number[], from_picture: boolean): Uint8Array<ArrayBuffer>;

/**
 * Draws a new key from the browser's randomness, and returns the secret key file.
 */
export function generateKey(params: KeyParams): Bytes;

/**
 * What follows the parts in an evaluation key's file.
 */
export function keyAppendix(secret: Uint8Array | number[]): Bytes;

/**
 * One part of the evaluation key, in its envelope.
 */
export function keyPart(secret: Uint8Array | number[], part: number): Uint8Array<ArrayBuffer>;

/**
 * The profile that a secret key file names, which tells the module that can use it.
 */
export function keyProfile(secret: Uint8Array | number[]): string;

export type InitInput = RequestInfo | URL | Response | BufferSource | WebAssembly.Module;

export interface InitOutput {
    readonly memory: WebAssembly.Memory;
    readonly decrypt: (a: number, b: number, c: any, d: number, e: number) => [number, number, number];
    readonly describeKey: (a: number, b: number) => [number, number, number];
    readonly encrypt: (a: number, b: number, c: any, d: number, e: number, f: number) => [number, number, number, number];
    readonly generateKey: (a: any) => [number, number, number];
    readonly keyAppendix: (a: number, b: number) => [number, number, number, number];
    readonly keyPart: (a: number, b: number, c: number) => [number, number, number, number];
    readonly keyProfile: (a: number, b: number) => [number, number, number, number];
    readonly __wbindgen_malloc: (a: number, b: number) => number;
    readonly __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
    readonly __wbindgen_free: (a: number, b: number, c: number) => void;
    readonly __wbindgen_exn_store: (a: number) => void;
    readonly __externref_table_alloc: () => number;
    readonly __wbindgen_externrefs: WebAssembly.Table;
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

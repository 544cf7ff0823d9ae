export type Bytes = Uint8Array<ArrayBuffer>;

/** The part of `keyparams.json` that a page has a use for. */
export interface KeyParams {
  profile: string;
  model_id: string;
  /** What is encrypted. */
  input: InputSpec;
  output: { shape: number[]; labels: string[] };
  published?: {
    front?: { file: PublicFile; input: InputSpec };
    faces?: { detector: PublicFile; threshold: number };
  };
}

export interface InputSpec {
  shape: number[];
  channel_axis: number;
  ranges: [number, number][];
  picture: object | null;
  columns?: string[];
  parts?: { name: string; shape: number[] }[];
}

/** A file that is published with a model, by its hash. */
export interface PublicFile {
  blake3: string;
  bytes: number;
}

export interface Model {
  name: string;
  keyParams: KeyParams;
}

/**
 * A file, or the numbers of one or more inputs, row-major. The file is a PNG, JPEG or WebP picture
 * if the model takes pictures, and otherwise a CSV table or a NumPy array.
 */
export type Input = Blob | Float32Array | FaceInput;

/** What `faces.verify` hands to `predict`: aligned faces, and the model's inputs for them. */
export interface FaceInput {
  faces: Face[];
  values: Float32Array;
}

/** The picture as the model receives it, ready for `new ImageData(rgba, width)`. */
export interface Preview {
  width: number;
  height: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
}

/** A face, aligned as the model takes it. */
export type Face = Preview;

export interface Verdict {
  match: boolean;
  /** The cosine of the two embeddings. */
  similarity: number;
  /** The least similarity of a match. */
  threshold: number;
}

export interface RankedClass {
  label: string;
  /** From 0 to 1. */
  probability: number;
}

/** One of a model's output tensors. */
export interface Tensor {
  /** Empty unless the model has several. */
  name: string;
  shape: number[];
  values: number[];
  classes: RankedClass[];
}

/** The decrypted result for one input. */
export interface Output {
  /** The input was unlike the calibration data, so `values` and `classes` may be wrong. */
  flagged: boolean;
  /** The model's output, row-major. */
  values: number[];
  /** The most likely classes, best first. Empty unless the model is a classifier. */
  classes: RankedClass[];
  /** The same values and classes, for each of the model's outputs. */
  tensors: Tensor[];
}

export type Stage = "encrypt" | "keys" | "evaluate" | "decrypt";

export interface Progress {
  stage: Stage;
  /** How much of this stage is done, from 0 to 1. */
  fraction: number;
  /** In the `keys` stage, the size of the whole evaluation key in bytes. */
  keyBytes?: number;
  /** While queued, the number of jobs ahead. */
  place?: number;
  /** The server's estimate, the queue included. */
  secondsLeft?: number;
  /** A request has failed and is about to be repeated. */
  retrying?: "unreachable" | "busy";
}

/** An input once encrypted. */
export interface Sealed {
  model: Model;
  /** The bytes of an `input.enc` file. */
  encryptedInput: Bytes;
  /** Absent unless the input is a picture. */
  preview?: Preview;
  /** Absent unless faces are compared. */
  faces?: Face[];
}

export interface RunOptions {
  /** Aborting cancels the job on the server too. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** Called once, before anything is sent. */
  onEncrypted?: (sealed: Sealed) => void;
}

/** `network` is the wait for the result less the server's own `evaluate` time. */
export type Seconds = Record<
  "prepare" | "encrypt" | "keys" | "network" | "evaluate" | "decrypt",
  number
>;

/** Bytes in request and response bodies, and the number of requests. */
export type Traffic = Record<"keys" | "input" | "result" | "other" | "requests", number>;

export interface Prediction extends Sealed {
  /** One for each input; a picture is one. */
  outputs: Output[];
  /** The bytes of an `output.enc` file. */
  encryptedResult: Bytes;
  seconds: Seconds;
  traffic: Traffic;
}

export interface Verification extends Prediction {
  /** Absent if either face was flagged. */
  verdict?: Verdict;
}

export interface KeyInfo {
  profile: string;
  /** In hexadecimal. Every file made with the key carries it. */
  fingerprint: string;
  /** The size of each part of the evaluation key. */
  partBytes: number[];
}

/** A tree does not offer this path, whether or not it exists. Unlike a missing file, it is never passed over. */
export class ForbiddenPath extends Error {}

/**
 * The files that a source offers to the loader. Paths are absolute or relative to `workingDirectory`. A method throws
 * if its path is missing, with a message that can be shown to the user.
 */
export interface FileTree {
  /** An absolute path. Messages name files relative to it. */
  readonly workingDirectory: string;
  /** Follows symbolic links. */
  stat(path: string): Promise<{ type: 'file' | 'folder' | 'other'; size: number }>;
  /** Returns the entries of a folder in any order. `isFolder` is false for a symbolic link to a folder. */
  list(folder: string): Promise<{ name: string; isFolder: boolean }[]>;
  /** Returns the absolute path with all symbolic links resolved. */
  realPath(path: string): Promise<string>;
  read(path: string): Promise<Buffer>;
  /** Returns the YAML that Kustomize builds from a folder. A source that cannot run Kustomize leaves this out. */
  kustomize?(folder: string): Promise<string>;
}

/** The formats in which SOPS writes a file. `binary` is any other file, wrapped in JSON. */
export type SopsFormat = 'yaml' | 'json' | 'dotenv' | 'ini' | 'binary';

/**
 * Returns the plaintext of a file that SOPS has encrypted, after checking its MAC. Throws CannotDecrypt if the means to
 * decrypt it are missing, and another error if the file is damaged.
 */
export type Decrypt = (encrypted: string, format: SopsFormat) => Promise<Buffer>;

/** No key opens the file, or sops is not installed. This says nothing about the file, which can still be planned. */
export class CannotDecrypt extends Error {}

/** A tree, and the part of it that is to be loaded. */
export interface SourceFiles {
  readonly tree: FileTree;
  /** Files and folders of the tree. If the source has a standard input, `-` stands for it. */
  readonly paths: readonly string[];
  readonly recursive?: boolean;
  readonly stdin?: AsyncIterable<Uint8Array>;
  /** The variables that `valuesFrom` may name. A source that leaves this out offers none. */
  readonly env?: NodeJS.ProcessEnv;
  /** If a source leaves this out, its encrypted files can be validated and planned, but not applied. */
  readonly decrypt?: Decrypt;
}

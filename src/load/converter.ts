import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import type { Resource } from '../model/resources/resource.ts';
import type { Mapping } from '../model/values/merge.ts';
import type { FileTree } from '../sources/source.ts';
import type { ParsedDocument } from './documents.ts';

/** Turns the documents of another tool into Sluice's resources while files are loaded. An importer may provide one. */
export interface DocumentConverter {
  recognizes(document: Mapping): boolean;
  /** The loader calls this once, with all the documents that were recognized, after it has read the others. */
  convert(documents: readonly ParsedDocument[], context: ConversionContext): Promise<Conversion>;
}

export interface ConversionContext {
  /** The ConfigMaps and Secrets of the same files, which the documents may refer to. They are not decrypted. */
  readonly referable: readonly ParsedDocument[];
  /** The valid resources of the same files that have been loaded so far. */
  readonly resources: readonly Resource[];
  readonly tree: FileTree;
}

export interface Conversion {
  /** Sluice's resources, each with the file and lines of the document that it was made from. */
  readonly documents: readonly ParsedDocument[];
  /** The ConfigMaps and Secrets that the documents refer to. */
  readonly used: ReadonlySet<ParsedDocument>;
  readonly problems: readonly Problem[];
  readonly findings: readonly Finding[];
}

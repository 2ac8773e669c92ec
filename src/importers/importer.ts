import type { DocumentConverter } from '../load/converter.ts';
import type { Problem } from '../model/reporting/errors.ts';
import type { RenderedResources } from '../operations/files/render.ts';
import type { Runtime } from '../operations/runtime/runtime.ts';
import type { SourceFiles } from '../sources/source.ts';

/**
 * Turns what another tool has into Sluice's resources, as the command `sluice import NAME`. Every command loads every
 * importer's definition, so the definition must import its own code dynamically.
 */
export interface Importer<Options = object> {
  readonly name: string;
  readonly description: string;
  /** The words after `sluice`. */
  readonly example: string;
  /** Set if the command takes `-f`. With `recursive`, it takes `-R` too. */
  readonly readsFiles?: { readonly recursive: boolean };
  /** The command's other flags, in the syntax of commander. A flag that repeats gives a list. */
  readonly flags: readonly { readonly usage: string; readonly description: string; readonly repeats?: boolean }[];
  /** Deals with the tool's documents when they are given to `apply` or another command. */
  readonly converter?: DocumentConverter;
  run(context: ImportContext, options: Options): Promise<Imported>;
}

export interface Imported extends RenderedResources {
  /** What could not be converted, and so is missing from `items`. */
  readonly problems?: readonly Problem[];
}

export interface ImportContext extends Pick<Runtime, 'kinds' | 'env' | 'signal'> {
  /** The files that `-f` names. */
  readonly files: SourceFiles;
  /** Opens the stored state for reading. */
  withRuntime<Result>(use: (runtime: Runtime) => Promise<Result>): Promise<Result>;
}

import type { SourceFiles } from '../sources/source.ts';
import type { Converted } from './converted.ts';
import type { Importer } from './importer.ts';
import type { OutputOptions } from './output/output.ts';
import type { ImportReport } from './report.ts';

export interface ConvertContext {
  /** The files that `-f` names. */
  readonly files: SourceFiles;
  readonly report: ImportReport;
  /** For the programs that an importer runs. */
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

interface FileImporter<Options> extends Omit<Importer, 'run'> {
  /** Throws InvalidInput only if nothing can be converted, for example because of a wrong flag. */
  convert(context: ConvertContext, options: Options): Promise<Converted>;
}

const outputFlags: Importer['flags'] = [
  { usage: '-l, --selector <labels>', description: 'the Addons select only these clusters, as in kubectl: a=b,c!=d' },
  { usage: '--sequence <name>', description: 'the Addons follow this Sequence of yours, and none is proposed' },
  { usage: '--output-dir <folder>', description: 'write a file for each addon into this new or empty folder' },
  { usage: '--only-secrets', description: 'print the Secrets, unencrypted, and neither print nor write the rest' },
  { usage: '--secrets', description: 'also print the Secrets, unencrypted; they never go into --output-dir' },
];

/** Defines an importer that reads another tool's files. All of these share their flags and the form of their output. */
export function fileImporter<Options>({
  convert,
  ...definition
}: FileImporter<Options>): Importer<Options & OutputOptions> {
  return {
    ...definition,
    flags: [...definition.flags, ...outputFlags],
    async run(context, options) {
      const { importFiles } = await import('./output/output.ts');
      return importFiles(context, options, (report) => convert({ ...context, report }, options));
    },
  };
}

import { resolve } from 'node:path';
import { parseSelector } from '../../model/expressions/selector.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { type Finding, warning } from '../../model/reporting/reason.ts';
import { counted, listNames } from '../../model/reporting/wording.ts';
import { type Resource, resourceName } from '../../model/resources/resource.ts';
import type { Secret } from '../../model/resources/secret.ts';
import { sameJson } from '../../model/values/digest.ts';
import { fillFolder, requireEmptyFolder } from '../../system/files/new-folder.ts';
import type { Converted } from '../converted.ts';
import type { ImportContext, Imported } from '../importer.ts';
import { ImportReport } from '../report.ts';
import { distinctProblems, groupedFindings } from './findings.ts';
import { isAddon, layOut, withPathsFrom } from './layout.ts';
import { resourcesOf } from './resources.ts';
import { AddonSecret } from './secrets.ts';

export interface OutputOptions {
  readonly selector?: string;
  readonly sequence?: string;
  readonly outputDir?: string;
  readonly secrets?: boolean;
  readonly onlySecrets?: boolean;
}

/** Runs an importer's conversion, and returns what is to be printed. With `outputDir`, that is only the Secrets. */
export async function importFiles(
  context: ImportContext,
  options: OutputOptions,
  convert: (report: ImportReport) => Promise<Converted>,
): Promise<Imported> {
  const { sequence, onlySecrets } = options;
  const outputDir = onlySecrets ? undefined : options.outputDir;
  const selector = options.selector === undefined ? undefined : parseSelector(options.selector);
  const [badName] = sequence === undefined ? [] : (resourceName.safeParse(sequence).error?.issues ?? []);
  if (badName) throw new InvalidInput(`--sequence ${badName.message}`);
  if (outputDir !== undefined) await requireEmptyFolder(outputDir);

  const report = new ImportReport();
  const converted = await convert(report);
  const made = await resourcesOf(converted, { ...context, report, selector, sequence });
  const problems = distinctProblems(report);
  if (made.items.length + problems.length === 0)
    throw new InvalidInput(`there is nothing to import in ${context.files.paths.join(', ')}`);

  const secrets = [...(converted.secrets ?? []), ...made.secrets];
  if (onlySecrets) return { items: secrets.map(secretDocument), findings: [], problems };
  const { workingDirectory } = context.files.tree;
  const { items, findings } =
    outputDir === undefined ? toPrint(made.items, workingDirectory) : await toFolder(made.items, outputDir);
  return {
    items: [...(options.secrets ? secrets.map(secretDocument) : []), ...items],
    findings: [...groupedFindings(report), ...(options.secrets ? [] : secrets.map(secretLeftOut)), ...findings],
    problems,
  };
}

const secretDocument = ({ name, data }: Secret) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData: data,
});

function secretLeftOut(secret: Secret): Finding {
  const moved = secret instanceof AddonSecret ? ` It holds ${listNames(secret.moved, secret.moved.size)}.` : '';
  return warning(
    'SecretLeftOut',
    `Secret/${secret.name}`,
    `This Secret was not printed.${moved} To store it, run this command again with: --only-secrets | sluice apply -f -`,
  );
}

function toPrint(resources: readonly Resource[], folder: string): Imported {
  const items = resources.map((each) => (isAddon(each) ? { ...each, spec: withPathsFrom(folder, each.spec) } : each));
  const message = 'The Addons name files relative to the current folder. Save the output here, or use --output-dir.';
  return { items, findings: sameJson(items, resources) ? [] : [{ severity: 'Info', code: 'PathsRelative', message }] };
}

async function toFolder(resources: readonly Resource[], folder: string): Promise<Imported> {
  if (resources.length === 0) return { items: [], findings: [] };
  await fillFolder(folder, layOut(resources, resolve(folder)));
  const message = `Wrote ${counted(resources.filter(isAddon).length, 'Addon')} to ${folder}. Next: sluice plan -R -f ${folder}`;
  return { items: [], findings: [{ severity: 'Info', code: 'FilesWritten', message }] };
}

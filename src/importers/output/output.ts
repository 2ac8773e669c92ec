import { addonType } from '../../changes/addon/spec/schema.ts';
import { newResource } from '../../model/resources/resource.ts';
import type { Converted } from '../converted.ts';
import type { ImportContext, Imported } from '../importer.ts';
import { ImportReport } from '../report.ts';

export interface OutputOptions {
  readonly selector?: string;
  readonly sequence?: string;
  readonly outputDir?: string;
  readonly secrets?: boolean;
}

export async function importFiles(
  _context: ImportContext,
  _options: OutputOptions,
  convert: (report: ImportReport) => Promise<Converted>,
): Promise<Imported> {
  const report = new ImportReport();
  const { addons, resources = [] } = await convert(report);
  const items = addons.map(({ names, spec }) =>
    newResource(addonType, { name: names[0] }, { clusterSelector: {}, ...spec }),
  );
  return { items: [...resources.map(({ resource }) => resource), ...items], ...report };
}

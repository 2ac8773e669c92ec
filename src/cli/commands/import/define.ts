import type { Command } from 'commander';
import { importers } from '../../../importers/index.ts';
import { collect } from '../../arguments.ts';
import { type Define, fileOption, group, recursiveOption } from '../../define.ts';

/** Defines a subcommand of `import` for each registered importer. */
export function defineImport(define: Define, program: Command): void {
  const under = group(program, 'import', {
    description: 'Convert the configuration of Flux, Argo CD, helmfile, Helm, Sveltos or GKE into Sluice resources',
    example: importers[0]?.example.replace(/ > .*/, '') ?? 'import',
  });
  for (const importer of importers) {
    const { name, description, example, readsFiles, flags } = importer;
    const command = define(name, {
      under,
      description: description,
      example,
      load: async () => (await import('./import.ts')).importHandler(importer),
    });
    if (readsFiles) command.addOption(fileOption().makeOptionMandatory());
    if (readsFiles?.recursive) command.addOption(recursiveOption());
    for (const flag of flags) {
      if (flag.repeats) command.option(flag.usage, flag.description, collect);
      else command.option(flag.usage, flag.description);
    }
  }
}

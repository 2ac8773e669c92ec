import { parseSelector } from '../../model/selector.ts';
import { importHelm as findAddons } from '../../operations/import-helm.ts';
import { toYaml } from '../../system/yaml.ts';
import { exitStatus, type Handler } from '../invocation.ts';
import { print, printFindings } from '../output.ts';
import { withReadingRuntime } from '../runtime.ts';

interface Options {
  readonly selector?: string;
  readonly namespace?: string[];
  readonly repository?: string[];
  readonly sequence?: string;
  readonly secrets?: boolean;
}

export const importHelm: Handler<Options> = async (invocation) => {
  const { selector = '', namespace = [], repository = [], sequence, secrets = false } = invocation.options;
  const request = {
    selector: parseSelector(selector),
    namespaces: namespace,
    repositories: repository,
    sequence,
    showsSecrets: secrets,
  };
  const { items, findings } = await withReadingRuntime(invocation, (runtime) => findAddons(runtime, request));
  printFindings(invocation.io, findings);
  await print(invocation, { apiVersion: 'v1', kind: 'List', items }, () => items.map(toYaml).join('---\n'));
  return findings.some(({ severity }) => severity === 'Blocker') ? exitStatus.failed : exitStatus.fine;
};

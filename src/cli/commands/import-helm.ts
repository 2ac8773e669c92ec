import { importHelm as findAddons } from '../../importers/helm/operation.ts';
import { parseSelector } from '../../model/expressions/selector.ts';
import { failsOnBlocker, type Handler } from '../invocation.ts';
import { withReadingRuntime } from '../runtime.ts';
import { printResources } from './render.ts';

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
  await printResources(invocation, { items, findings });
  return failsOnBlocker(findings);
};

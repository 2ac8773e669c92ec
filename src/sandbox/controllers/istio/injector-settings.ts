import { z } from 'zod';
import type { KubeClient } from '../../../kube/client/client.ts';
import { selector } from '../../../model/expressions/selector.ts';
import { configMaps, pathOf } from '../../../model/kubernetes/objects.ts';
import { parseYaml } from '../../../yaml/index.ts';
import type { IstiodPod } from './objects.ts';

const selectors = z.array(selector).nullish();
const injectorConfig = z.object({
  policy: z.string().default('enabled'),
  neverInjectSelector: selectors,
  alwaysInjectSelector: selectors,
});
const chartValues = z.object({
  global: z.object({ proxy: z.object({ image: z.string().optional() }).optional() }).optional(),
});

export type InjectorSettings = IstiodPod & z.infer<typeof injectorConfig> & { readonly proxyImage: string };

/** Reads an istiod's settings from its ConfigMap `istio-sidecar-injector-REVISION`. */
export async function readInjectorSettings(client: KubeClient, istiod: IstiodPod): Promise<InjectorSettings> {
  const { revision, namespace, version } = istiod;
  const name = revision === 'default' ? 'istio-sidecar-injector' : `istio-sidecar-injector-${revision}`;
  const found = await client.find<{ data?: Record<string, string> }>(pathOf(configMaps, { namespace, name }));
  const { config = '{}', values = '{}' } = found?.data ?? {};
  const image = chartValues.parse(parseYaml(values)).global?.proxy?.image ?? 'proxyv2';
  return {
    ...istiod,
    ...injectorConfig.parse(parseYaml(config)),
    proxyImage: image.includes('/') ? image : `example.com/istio/${image}:${version}`,
  };
}

import type { AddonContent } from '../../../changes/addon/spec/types.ts';
import type { Selector } from '../../../model/expressions/selector.ts';
import { expressionsIn } from '../../../model/expressions/substitution.ts';
import { formatSecretKey, type InputUse } from '../../../model/resources/inputs.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { joinInlineSecrets } from '../../../model/secrets/inline-secret.ts';
import type { ValuesSource } from './chart.ts';

/** A release's own values, or one of its overrides. */
interface Layer {
  readonly selector?: Selector;
  readonly values?: unknown;
  readonly valuesFrom?: readonly ValuesSource[];
}

function useOf({ selector, values, valuesFrom = [] }: Layer): InputUse[] {
  const expressions = expressionsIn([values, valuesFrom.map((source) => source.values)]);
  const secrets = valuesFrom.flatMap(({ secretRef }) => (secretRef ? formatSecretKey(secretRef) : []));
  if (!selector && expressions.length + secrets.length === 0) return [];
  return [{ selector, ...(expressions.length > 0 && { expressions }), ...(secrets.length > 0 && { secrets }) }];
}

/** The Secrets and labels that an addon's releases and manifests are rendered from. */
export async function usesOfAddon(content: AddonContent, secrets: SecretReader): Promise<InputUse[]> {
  const { releases, manifests = [], secretManifests = [] } = content;
  const ofManifests = {
    values: await joinInlineSecrets(manifests, secrets),
    valuesFrom: secretManifests.map((secretRef) => ({ secretRef })),
  };
  return [...releases.flatMap((release): Layer[] => [release, ...release.overrides]), ofManifests].flatMap(useOf);
}

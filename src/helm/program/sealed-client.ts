import type { KubeClient } from '../../kube/client/client.ts';
import { readCatalog } from '../../kube/discovery/catalog.ts';
import { Withheld } from '../../model/reporting/errors.ts';
import { withheld } from '../../model/resources/secret.ts';
import type { StringOrNumber } from '../../model/secrets/secret-values.ts';
import { replaceInManifest, replaceSecretValues } from '../../model/secrets/withholding.ts';
import { isMapping } from '../../model/values/merge.ts';
import { lookupsOf } from '../chart.ts';
import { parseManifest } from '../manifest.ts';
import type { Patch } from '../spec/patch.ts';
import { HelmError } from './binary.ts';
import { capabilityFlags, HelmClient, type RenderInput } from './client.ts';

/** Returns a function that numbers secrets as they come, so that a diff shows whether one changes, and nothing of what it is. */
export function createStandIns(): (secret: StringOrNumber) => StringOrNumber {
  const numbers = new Map<StringOrNumber, number>();
  return (secret) => {
    const number = numbers.get(secret) ?? numbers.size + 1;
    numbers.set(secret, number);
    return typeof secret === 'number' ? number : `${withheld}${number}`;
  };
}

/** Renders charts that anyone may have written, and gives them nothing to read. */
export class SealedHelmClient extends HelmClient {
  readonly #standIn = createStandIns();

  /** A schema's `$ref` would have helm read any file or URL. */
  override template(rendering: RenderInput, signal: AbortSignal, flags?: readonly string[]): Promise<string> {
    const values = replaceSecretValues(rendering.values, this.#standIn);
    const patches = rendering.patches?.map((each) => ({ ...each, patch: this.#withStandIns(each.patch) }));
    return super.template(
      { ...rendering, values, patches, options: { ...rendering.options, skipSchemaValidation: true } },
      signal,
      flags,
    );
  }

  /** What an operation's value is, only its path says. */
  #withStandIns(patch: Patch['patch']): Patch['patch'] {
    if (isMapping(patch)) return replaceInManifest(patch, this.#standIn);
    return patch.map((operation) => {
      const path = String(operation.path);
      // A path into a list, such as /env/0/value, does not even say that.
      const key = /\/\d+\/value$/.test(path) ? 'secret' : path.slice(path.lastIndexOf('/') + 1);
      return { ...operation, value: replaceSecretValues({ [key]: operation.value }, this.#standIn)[key] };
    });
  }

  override async preview({ name }: RenderInput): Promise<never> {
    throw new Withheld(`release ${name} is not rendered on a cluster, which a viewer's plan may not read`);
  }

  /** Renders with the cluster's version and APIs, but without `lookup`, which would read its Secrets. */
  override async dryRun(rendering: RenderInput, client: KubeClient, signal: AbortSignal) {
    try {
      return parseManifest(await this.template(rendering, signal, capabilityFlags(await readCatalog(client, signal))));
    } catch (error) {
      const lacksSecrets = JSON.stringify(replaceSecretValues(rendering.values, () => withheld)).includes(withheld);
      if (!(error instanceof HelmError) || !(lacksSecrets || (await lookupsOf(rendering.chart)).length > 0))
        throw error;
      throw new Withheld(
        `release ${rendering.name} does not render without Secrets and lookups, which a viewer's plan may not read: ${error.message}`,
      );
    }
  }
}

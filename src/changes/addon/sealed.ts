import { HelmError } from '../../helm/binary.ts';
import { lookupsOf } from '../../helm/chart.ts';
import { objectsIn } from '../../helm/manifest.ts';
import { capabilityFlags, Releases, type Rendering } from '../../helm/releases.ts';
import { readCatalog } from '../../kube/catalog.ts';
import type { KubeClient } from '../../kube/client.ts';
import { Withheld } from '../../model/errors.ts';
import { withheld } from '../../model/secret.ts';

/** Renders charts that anyone may have written, and gives them nothing to read. */
export class SealedReleases extends Releases {
  /** A schema's `$ref` would have helm read any file or URL. */
  override template(rendering: Rendering, signal: AbortSignal, flags?: readonly string[]): Promise<string> {
    return super.template(
      { ...rendering, options: { ...rendering.options, skipSchemaValidation: true } },
      signal,
      flags,
    );
  }

  /** With the cluster's version and APIs, but without `lookup`, which would read its Secrets. */
  override async rehearse(rendering: Rendering, client: KubeClient, signal: AbortSignal) {
    try {
      return objectsIn(await this.template(rendering, signal, capabilityFlags(await readCatalog(client, signal))));
    } catch (error) {
      const lacksSecrets = JSON.stringify(rendering.values).includes(withheld);
      if (!(error instanceof HelmError) || !(lacksSecrets || (await lookupsOf(rendering.chart)).length > 0))
        throw error;
      throw new Withheld(`release ${rendering.name} does not render without its secrets and lookups: ${error.message}`);
    }
  }
}

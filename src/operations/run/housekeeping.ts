import { day, hour } from '../../calendar/spans.ts';
import { isLogSecretName } from '../../model/kubernetes/failed-container.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import { isPinnedCopyName, pinnedCopiesOf } from '../../model/resources/inputs.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import { isInlineSecretName, markerOf } from '../../model/secrets/inline-secret.ts';
import { digestOf } from '../../model/values/digest.ts';
import { contentIfAny } from '../../store/content.ts';
import { delay } from '../../system/time/delay.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { digestsInUse } from './content-in-use.ts';

const retention = {
  eventMs: 90 * day,
  events: 100_000,
  /** An apply puts content before the resources that name it, and has this long to store those. */
  unusedContentMs: day,
};

/** Removes old audit events, and the content and Sluice's own Secrets that nothing refers to any more. */
export async function tidy({ store, clock, kinds, signal }: Runtime): Promise<void> {
  const now = clock.now();
  // Changes are listed first. A digest passes from a change to its Rollout, and so cannot be missed by both lists.
  const changes = await Promise.all(kinds.map(({ type }) => store.list(type)));
  const rollouts = await store.list(rolloutType);
  const keep = await digestsInUse({ store, kinds }, [...changes.flat(), ...rollouts]);
  const pinned = new Set(rollouts.flatMap(({ spec }) => pinnedCopiesOf(spec.secrets)));
  await store.content.sweep({ keep, before: now - retention.unusedContentMs }, signal);
  const names = (await store.secrets.list()).map(({ name }) => name);
  const deliveries = names.some(isLogSecretName) ? await store.list(deliveryType) : [];
  const logs = new Set(
    deliveries.flatMap(({ status }) => status?.failedContainers ?? []).map((each) => each.logSecret),
  );
  for (const name of names) {
    const isSluices = [isInlineSecretName, isDecryptedSecretName, isPinnedCopyName, isLogSecretName].some((has) =>
      has(name),
    );
    if (!isSluices || pinned.has(name) || logs.has(name)) continue;
    const marker = digestOf(markerOf(name));
    if (!keep.has(marker) && !(await contentIfAny(store.content, marker))) await store.secrets.delete(name);
  }
  await store.audit.prune({ keep: retention.events, before: now - retention.eventMs }, signal);
}

/** Runs `tidy` now and every hour. Resolves once the runtime's signal has aborted. */
export async function runHousekeeping(runtime: Runtime, onError: (error: unknown) => void): Promise<void> {
  const { clock, signal } = runtime;
  while (!signal.aborted) {
    await tidy(runtime).catch((error) => signal.aborted || onError(error));
    await delay(clock, hour, signal);
  }
}

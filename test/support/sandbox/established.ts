import { vi } from 'vitest';

/**
 * Waits until the named CRDs, or all CRDs, are served. `kubectl wait` gives up on a CRD whose conditions are still
 * null.
 */
export const untilEstablished = (kubectl, names = []) =>
  vi.waitFor(
    async () => {
      const listed = JSON.parse((await kubectl(['get', 'crd', ...names, '-o', 'json'])).stdout);
      for (const { metadata, status } of listed.items ?? [listed]) {
        const isEstablished = status?.conditions?.some((each) => each.type === 'Established' && each.status === 'True');
        if (!isEstablished) throw new Error(`${metadata.name} is not established`);
      }
    },
    { timeout: 60_000, interval: 100 },
  );

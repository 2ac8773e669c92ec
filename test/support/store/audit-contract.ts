import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';

const hour = 3_600_000;
const start = Date.parse('2027-01-01T00:00:00Z');

/** The events of one night, an hour apart, as a Sluice without filters stored them. */
export const night = [
  { actor: 'sluice', action: 'ClusterRegistered', object: 'cluster/ope-1' },
  { actor: 'sluice', action: 'ClusterStarted', object: 'addon/web', cluster: 'ope-1' },
  { actor: 'sluice', action: 'ClusterDone', object: 'addon/web', cluster: 'ope-10' },
  { actor: 'sluice', action: 'ClusterFailed', object: 'addon/web', cluster: 'ope-1' },
  {
    actor: 'sluice',
    action: 'RolloutHalted',
    object: 'addon/web',
    reason: 'Halted in stage ope: revision 2 failed on eu.2, ope-1 and 3 more. Apply a fix, or try again: sluice retry',
  },
  { actor: 'oidc:Émile', action: 'Skipped', object: 'addon/web', cluster: 'ope-1' },
  { actor: 'token:ci', action: 'Approved', object: 'addon/dns', reason: 'Removal from ope-1, ope-2. It has moved.' },
  { actor: 'oidc:Émile', action: 'AddonDisabled', object: 'addon/dns', cluster: 'ope-2' },
].map((event, index) => ({ time: new Date(start + index * hour).toISOString(), ...event }));

/** Checks each filter of a log that holds `night`, by reading it in pages of two. */
export async function expectNightFiltered(audit) {
  const indexesOf = async (filter, cursor) => {
    const { items, next } = await audit.page({ ...filter, limit: 2, cursor });
    const found = items.map(({ time }) => (Date.parse(time) - start) / hour);
    expect(items).toEqual(found.map((index) => night[index]));
    return next ? [...found, ...(await indexesOf(filter, next))] : found;
  };
  const at = (index) => start + index * hour;
  for (const [filter, expected] of [
    [{}, [7, 6, 5, 4, 3, 2, 1, 0]],
    [{ cluster: 'ope-1' }, [6, 5, 4, 3, 1, 0]],
    [{ cluster: 'eu.2' }, [4]],
    [{ cluster: 'a=b,c' }, []],
    [{ withoutRoutine: true }, [7, 6, 5, 4, 3, 0]],
    [{ actor: 'oidc:Émile' }, [7, 5]],
    [{ actor: 'Émile' }, [7, 5]],
    [{ actor: 'token:Émile' }, []],
    [{ since: at(2), until: at(4) }, [4, 3, 2]],
    [{ until: -1 }, []],
    [{ cluster: 'ope-1', object: 'addon/web', actor: 'sluice', withoutRoutine: true, until: at(3) }, [3]],
  ])
    expect(await indexesOf(filter), JSON.stringify(filter)).toEqual(expected);
}

export function auditFilterContract(open) {
  test('the audit log is filtered by cluster, object, actor and time, in any combination', async () => {
    const { audit } = await open();
    for (const event of night) await audit.append(event);
    await expectNightFiltered(audit);
  });

  test("neither the clusters' steps nor their failures push people's events out of the audit log", async () => {
    const { audit } = await open();
    const [step, failure] = [night[1], night[3]];
    const kinds = [night[5], { ...step, actor: 'oidc:sluice' }, failure, failure, failure, step, step, step, step];
    const events = kinds.map((event, index) => ({ ...event, time: new Date(start + index).toISOString() }));
    for (const event of events) {
      await audit.append(event);
      await audit.flush?.();
    }
    await audit.prune({ keep: 2, before: 0 });
    expect(await audit.list({ limit: 99 })).toEqual([0, 1, 3, 4, 7, 8].map((index) => events[index]));
  });

  test('an audit event that has an id is stored once, however often it is appended', async () => {
    const { audit } = await open();
    const [first, second] = [randomUUID(), randomUUID()].sort().map((id) => ({ ...night[5], id }));
    await Promise.all([first, first, second, first].map((event) => audit.append(event)));
    const events = await audit.list({ cluster: 'ope-1', limit: 9 });
    expect(events.toSorted((a, b) => (a.id < b.id ? -1 : 1))).toEqual([first, second]);
  });
}

// Places 50 kills on the writes of all four kinds of change.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { kinds } from './all-kinds.ts';
import { passOn } from './proxy.ts';

export const seed = Number(process.env.SLUICE_SEED ?? 1);

/** How many kills fall on each kind, among how many of its writes. An undisturbed run makes a few more than that. */
const shares = { addon: [7, 15], upgrade: [15, 38], mesh: [16, 44], taint: [12, 34] };

/** helm starts over after each kill. If its repeated writes counted, few kills would be left for the later steps. */
const identityOf = ({ context, method, url, headers }) =>
  /^helm/i.test(headers['user-agent']) ? `${context} ${method} ${url.replace(/(\.v\d+|\?.*)$/, '')}` : Symbol();

/** For each kind, in order: how many of its writes go through before a kill, and where in the next write that falls. */
function drawKills() {
  const moment = fc.oneof(fc.constant('unsent'), fc.constant('unanswered'), fc.integer({ min: 0, max: 250 }));
  const ofKind = ([kills, writes]) =>
    fc.uniqueArray(fc.record({ after: fc.nat(writes - 1), moment }), {
      minLength: kills,
      maxLength: kills,
      selector: ({ after }) => after,
    });
  const all = fc.record(Object.fromEntries(Object.entries(shares).map(([kind, share]) => [kind, ofKind(share)])));
  const [drawn] = fc.sample(fc.noBias(all), { seed, numRuns: 1 });
  for (const kills of Object.values(drawn)) kills.sort((a, b) => a.after - b.after);
  return drawn;
}

/**
 * Returns a handler for the proxies' writes. When a kill is due, `aim(write, description)` returns the function that
 * kills. If it returns none, the write is held and the kill stays due.
 */
export function killing(aim) {
  const toCome = drawKills();
  const sent = Object.fromEntries(kinds.map((kind) => [kind, new Set()]));
  return async (write) => {
    const { kind, send } = write;
    const [next] = toCome[kind];
    if (!(next?.after <= sent[kind].size)) {
      sent[kind].add(identityOf(write));
      return passOn(write);
    }
    const { moment } = next;
    const kill = aim(write, `${kind} ${moment} ${write.method} ${write.url}`);
    if (!kill) return;
    toCome[kind].shift();
    if (moment !== 'unsent') sent[kind].add(identityOf(write));
    try {
      if (moment === 'unanswered') (await send()).destroy();
      else if (moment !== 'unsent') await Promise.all([passOn(write), sleep(moment)]);
    } finally {
      kill();
    }
  };
}

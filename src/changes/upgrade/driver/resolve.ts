import pLimit from 'p-limit';
import { serverVersion } from '../../../kube/discovery/server-version.ts';
import { InvalidInput, messageOf } from '../../../model/reporting/errors.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { compareVersions, minorOf } from '../../../model/values/version.ts';
import type { AddonOffer } from '../../../providers/contract/addons.ts';
import type { ClusterProvider, VersionOffer } from '../../../providers/contract/provider.ts';
import { providerOf } from '../../../providers/index.ts';
import { retryWhileBusy } from '../../../providers/throttling.ts';
import type { CallContext, Resolved } from '../../driver.ts';
import { pinAddons } from '../decide/addons.ts';
import type { PinnedVersions, RequestedVersion, UpgradeContent } from '../decide/types.ts';
import { describeRequestedVersion, goalOf, pinVersions } from '../decide/versions.ts';
import type { UpgradeSpec } from '../spec/schema.ts';

type LocationOffer = VersionOffer & { readonly addons?: AddonOffer };

/**
 * Reads the offer of one location. Its versions are the same for all clusters, so one answer is enough. Images depend
 * on each cluster's pools, so the NodeImage channel asks for every cluster.
 */
async function offerOf(
  providers: readonly ClusterProvider[],
  { channel }: RequestedVersion,
  { context, signal }: CallContext,
): Promise<LocationOffer | { failure: unknown }> {
  const read = async (provider: ClusterProvider): Promise<LocationOffer> => ({
    ...(await provider.offer(signal)),
    addons: channel === 'NodeImage' ? undefined : await provider.offerAddons?.(signal),
  });
  const offers: LocationOffer[] = [];
  let failure: unknown;
  for (const provider of providers) {
    await retryWhileBusy(() => read(provider), signal, context.clock).then(
      (offer) => offers.push(offer),
      (error) => {
        failure ??= error;
      },
    );
    signal.throwIfAborted();
    if (offers.length > 0 && channel !== 'NodeImage') break;
  }
  const [first] = offers;
  if (!first) return { failure };
  return { ...first, images: Object.assign({}, ...offers.map(({ images }) => images)) };
}

/**
 * Returns the versions or images that a location's clusters would get. Patches of minors that they do not run are left
 * out.
 */
function outcomesOf(wish: RequestedVersion, pinned: PinnedVersions, versions: readonly string[]): string[] {
  if (wish.channel === 'NodeImage') return Object.values(pinned.images);
  if (wish.channel !== 'Patch') return pinned.version ? [pinned.version] : [];
  const listed = versions.filter((version) => pinned.steps.some((step) => minorOf(step) === minorOf(version)));
  return [...new Set(listed.flatMap((version) => goalOf(wish, pinned, version) ?? []))].sort(compareVersions);
}

/** Resolves the version or the channel once for each provider and location. */
export async function resolveUpgrade(
  { version, channel }: UpgradeSpec,
  clusters: readonly FleetMember[],
  { context, signal }: CallContext,
): Promise<Resolved<UpgradeContent>> {
  const wish = { version, channel };
  const seen = await pLimit(64).map(context.offline ? [] : clusters, async (cluster) => {
    const asking = async () => serverVersion((await context.connections.of(cluster)).client, signal);
    return {
      name: cluster.name,
      provider: await providerOf(cluster, context),
      has: await asking().catch(() => undefined),
    };
  });
  const located = [...groupBy(seen, ({ provider }) => provider?.location)].flatMap(([location, members]) =>
    location ? { location, members } : [],
  );
  const answers = await pLimit(8).map(located, async ({ location, members }) => {
    const providers = members.flatMap(({ provider }) => provider ?? []);
    const offer = await offerOf(providers, wish, { context, signal });
    if ('failure' in offer) return { location, failure: offer.failure };
    const pinned = pinVersions(wish, offer);
    const versions = members.flatMap(({ has }) => has ?? []);
    return { location, pinned, addons: offer.addons, outcomes: outcomesOf(wish, pinned, versions) };
  });
  const resolved = answers.filter((each) => each.pinned !== undefined);
  const unread = answers.filter((each) => each.pinned === undefined);
  const outcomes = [...new Set(resolved.flatMap((each) => each.outcomes))];
  // Unread locations borrow versions from the others, so with none pinned the revision would have nothing to deliver.
  if (unread[0] && outcomes.length === 0)
    throw new InvalidInput([
      { message: `cannot read which versions the provider offers: ${messageOf(unread[0].failure)}` },
    ]);
  const isPast = seen.every(({ has }) => version && has && compareVersions(has, version) >= 0);
  if (version && resolved.length > 0 && outcomes.length === 0 && !isPast) {
    const offered = [...new Set(resolved.flatMap(({ pinned }) => pinned.steps))];
    const hint =
      offered.length > 0
        ? `the newest patches offered are ${offered.join(', ')}`
        : 'no provider lists its versions, so write the full version with its patch number';
    throw new InvalidInput([{ field: 'spec.version', message: `no provider offers ${version}; ${hint}` }]);
  }
  const pinned = Object.fromEntries(resolved.map((each) => [each.location, each.pinned]));
  const before = Object.fromEntries(seen.flatMap(({ name, has }) => (has ? [[name, has]] : [])));
  const addons = pinAddons(resolved.map((each) => each.addons).filter((each) => each !== undefined));
  const names = listNames(outcomes, outcomes.length, 3);
  return {
    content: {
      wish,
      pinned,
      addons,
      before,
      ...(unread.length > 0 && { unread: unread.map(({ location }) => location) }),
    },
    summary: outcomes.length === 0 ? describeRequestedVersion(wish) : channel ? `${channel}: ${names}` : names,
    pins: resolved.flatMap(({ location, outcomes: own }) => own.map((outcome) => `${location} ${outcome}`)),
  };
}

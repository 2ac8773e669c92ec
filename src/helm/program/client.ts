import { join } from 'node:path';
import type { KubeClient } from '../../kube/client/client.ts';
import type { Catalog } from '../../kube/discovery/catalog.ts';
import { Unreachable } from '../../model/reporting/errors.ts';
import { type FileSet, writeFileSet } from '../../system/files/file-set.ts';
import { withStallTimer } from '../../system/time/deadline.ts';
import { toYaml } from '../../yaml/index.ts';
import { objectsAndHooksOf, type RenderedObject } from '../manifest.ts';
import type { DeletionRules } from '../relay/deletion-guard.ts';
import type { RelayInterceptor } from '../relay/relay.ts';
import type { HelmOptions } from '../spec/options.ts';
import type { Patch } from '../spec/patch.ts';
import type { ReleaseName } from '../spec/release-name.ts';
import type { ReleaseRecord } from '../storage/records.ts';
import { type HelmBinary, HelmError, type HelmWorkspace } from './binary.ts';
import { applyFlags, installFlags, renderFlags, rollbackFlags, uninstallFlags, upgradeFlags } from './flags.ts';
import { postRendererFlags } from './post-renderer.ts';
import { runThroughRelay } from './run.ts';

export interface Release extends ReleaseName {
  readonly options?: HelmOptions;
}

export interface RenderInput extends Release {
  readonly chart: FileSet;
  readonly values: object;
  readonly patches?: readonly Patch[];
}

export interface HelmOperation extends DeletionRules {
  readonly client: KubeClient;
  /** The timeout of each hook. helm is never asked to wait for health, which Sluice watches itself. */
  readonly timeoutMs: number;
  /** Whether Helm 4 applies server side, as it does unless the release began under Helm 3. */
  readonly serverSide: boolean;
  readonly intercept?: RelayInterceptor;
  readonly signal: AbortSignal;
}

const renderTimeoutMs = 2 * 60_000;

/** Helm has this flag from 3.17 on, so it is passed only when it is needed. */
const takeOwnership = '--take-ownership';

export const capabilityFlags = ({ version, apis }: Catalog): string[] => [
  `--kube-version=${version}`,
  `--api-versions=${apis.join()}`,
];

/** Returns whether helm could not resolve the kinds in the release's record, and so did nothing. */
export const isUnreadableRecordError = (error: unknown): boolean =>
  error instanceof HelmError && error.message.includes('current release manifest');

/** Returns the kinds that helm could not find among the cluster's APIs. */
export const unservedKindsIn = ({ message }: HelmError): { apiVersion: string; kind: string }[] =>
  [...message.matchAll(/no matches for kind "(\w+)" in version "([\w./-]+)"/g)].map(
    ([, kind = '', apiVersion = '']) => ({
      apiVersion,
      kind,
    }),
  );

/** Runs helm's commands. Each method throws HelmError, or Unreachable if the cluster was at fault. */
export class HelmClient {
  readonly #binary: HelmBinary;

  constructor(binary: HelmBinary) {
    this.#binary = binary;
  }

  /** Renders without a cluster. */
  template(rendering: RenderInput, signal: AbortSignal, flags: readonly string[] = []): Promise<string> {
    const render = async (workspace: HelmWorkspace) =>
      workspace.helm(['template', ...flags, ...(await this.#renderArgs(workspace, rendering, signal))], {
        timeoutMs: renderTimeoutMs,
      });
    return this.#binary.limits.offline(() => this.#binary.inWorkspace(signal, render));
  }

  /** Renders with a cluster's version, APIs and `lookup`, and writes nothing. Returns the objects and the hooks. */
  async dryRun(rendering: RenderInput, client: KubeClient, signal: AbortSignal): Promise<RenderedObject[]> {
    const operation = { client, timeoutMs: 30_000, deleteData: false, serverSide: false, signal };
    const record = await this.#binary.limits.online(() =>
      this.#dryRun(['upgrade', '--install', '--reset-values'], rendering, operation).catch((error) => {
        // Only the upgrade itself may repair the record, and an install does not read it.
        if (isUnreadableRecordError(error)) return this.#dryRun(['install'], rendering, operation);
        throw error;
      }),
    );
    return objectsAndHooksOf(record);
  }

  /**
   * Works like `dryRun`, but also while another operation is under way, and over objects that the release does not own.
   * `intercept` may show helm the cluster otherwise than it is.
   */
  preview(
    rendering: RenderInput,
    { isUpgrade, ...access }: Pick<HelmOperation, 'client' | 'intercept' | 'signal'> & { isUpgrade: boolean },
  ): Promise<RenderedObject[]> {
    const operation = { ...access, timeoutMs: 30_000, deleteData: false, serverSide: false };
    const run = (command: readonly string[]): Promise<ReleaseRecord> =>
      this.#dryRun(command, rendering, operation).catch((error) => {
        if (!(error instanceof HelmError)) throw error;
        if (error.isOwnershipConflict && !command.includes(takeOwnership)) return run([...command, takeOwnership]);
        if (command[0] === 'upgrade' && (error.isLocked || isUnreadableRecordError(error))) return run(['install']);
        throw error;
      });
    return this.#binary.limits
      .online(() => run(isUpgrade ? ['upgrade', '--reset-values'] : ['install']))
      .then(objectsAndHooksOf);
  }

  majorVersion(signal: AbortSignal): Promise<number> {
    return this.#binary.majorVersion(signal);
  }

  /** Returns the record that an install would write, whether or not the release has a history. */
  dryRunInstall(rendering: RenderInput, operation: HelmOperation): Promise<ReleaseRecord> {
    return this.#dryRun(['install', '--skip-crds'], rendering, operation);
  }

  /**
   * Installs a release whose first install failed. Unlike an upgrade, this runs the install hooks. The objects that
   * exist stay.
   */
  async installAgain(rendering: RenderInput, labels: Record<string, string>, operation: HelmOperation): Promise<void> {
    const { options } = rendering;
    await this.#runOnCluster(operation, async (workspace) => [
      ...['install', '--replace', '--skip-crds'],
      ...installFlags({ ...options, labels: { ...options?.labels, ...labels } }),
      ...(await this.#applyFlags(rendering, operation)),
      ...(await this.#renderArgs(workspace, rendering, operation.signal)),
    ]);
  }

  async upgrade(rendering: RenderInput, labels: Record<string, string>, operation: HelmOperation): Promise<void> {
    const { options } = rendering;
    await this.#runOnCluster(operation, async (workspace) => [
      ...['upgrade', '--install', '--reset-values', '--skip-crds'],
      ...upgradeFlags({ ...options, labels: { ...options?.labels, ...labels } }),
      ...(await this.#applyFlags(rendering, operation)),
      ...(await this.#renderArgs(workspace, rendering, operation.signal)),
    ]);
  }

  async rollback(release: Release, version: number, operation: HelmOperation): Promise<void> {
    const { name, namespace, options } = release;
    const flags = [
      `--namespace=${namespace}`,
      ...rollbackFlags(options),
      ...(await this.#applyFlags(release, operation)),
    ];
    await this.#runOnCluster(operation, async () => ['rollback', ...flags, name, String(version)]);
  }

  async uninstall({ name, namespace, options }: Release, operation: HelmOperation): Promise<void> {
    const flags = [`--namespace=${namespace}`, '--ignore-not-found', ...uninstallFlags(options)];
    const orphans = options?.deletionPropagation === 'orphan';
    await this.#runOnCluster({ ...operation, orphans }, async () => ['uninstall', ...flags, name]);
  }

  /** Runs the tests of the newest version. helm writes their results into its record. */
  async test({ name, namespace }: ReleaseName, operation: HelmOperation): Promise<void> {
    await this.#runOnCluster(operation, async () => ['test', `--namespace=${namespace}`, name]);
  }

  async #dryRun(command: readonly string[], rendering: RenderInput, operation: HelmOperation): Promise<ReleaseRecord> {
    const record = await this.#runOnCluster(operation, async (workspace) => [
      ...command,
      ...['--dry-run=server', '--disable-openapi-validation', '--output=json'],
      ...(await this.#renderArgs(workspace, rendering, operation.signal)),
    ]);
    return JSON.parse(record);
  }

  async #renderArgs(workspace: HelmWorkspace, rendering: RenderInput, signal: AbortSignal): Promise<string[]> {
    const { patches } = rendering;
    const flags = patches ? await postRendererFlags(workspace, patches, await this.#binary.majorVersion(signal)) : [];
    return [...flags, ...(await writeChartFiles(workspace, rendering))];
  }

  async #applyFlags({ options }: Release, { serverSide, signal }: HelmOperation): Promise<string[]> {
    return applyFlags(await this.#binary.majorVersion(signal), {
      serverSide: options?.serverSideApply ?? serverSide,
      force: options?.force,
    });
  }

  #runOnCluster(operation: HelmOperation, command: (workspace: HelmWorkspace) => Promise<string[]>): Promise<string> {
    const { timeoutMs } = operation;
    const withTimeout = async (workspace: HelmWorkspace) => [
      ...(await command(workspace)),
      `--timeout=${Math.ceil(timeoutMs / 1000)}s`,
    ];
    // Hooks run before and after, and each has the timeout to itself.
    const run = { ...operation, maxIdleMs: 4 * timeoutMs + renderTimeoutMs };
    const startedAt = performance.now();
    return withStallTimer((stalledMs) =>
      runThroughRelay(this.#binary, run, withTimeout).catch((error) => {
        // helm's timeout runs on while this process is stalled, and the relay with it.
        const wasKeptWaiting = performance.now() - startedAt >= timeoutMs && stalledMs() > timeoutMs / 10;
        if (!(error instanceof HelmError && wasKeptWaiting)) throw error;
        throw new Unreachable('helm timed out while the Sluice process was suspended or short of CPU', {
          cause: error,
        });
      }),
    );
  }
}

/** Writes the chart and its values out, and returns the arguments that name them. */
async function writeChartFiles(
  { root, write }: HelmWorkspace,
  { name, namespace, chart, values, options }: RenderInput,
): Promise<string[]> {
  const folder = join(root, 'chart');
  // A stored chart is already what it should be, and its patterns could hide its own dependencies.
  await writeFileSet(new Map([...chart].filter(([path]) => path !== '.helmignore')), folder);
  return [
    ...renderFlags(options),
    `--namespace=${namespace}`,
    `--values=${await write('values.yaml', toYaml(values))}`,
    name,
    folder,
  ];
}

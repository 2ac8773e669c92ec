import { z } from 'zod';
import type { ActiveWindow } from '../../calendar/projections/sveltos.ts';
import type { ApiResource, KubeObject } from '../../model/kubernetes/objects.ts';
import { canonicalJson, sameJson } from '../../model/values/digest.ts';

export const sveltosClusters: ApiResource = { apiVersion: 'lib.projectsveltos.io/v1beta1', plural: 'sveltosclusters' };

export type SveltosCluster = KubeObject<{ activeWindow?: ActiveWindow; paused?: boolean }, { ready?: boolean }>;

/**
 * This annotation holds what Sluice needs to undo its edit. It is written in the same patch, so neither exists alone.
 */
const undoAnnotation = 'sluice.dev/projection';

const sveltosUndo = z.object({
  activeWindow: z.object({ from: z.string(), to: z.string() }).optional(),
  paused: z.boolean().optional(),
});

/** A merge patch replaces lists whole, so it carries the resourceVersion that it was decided on. */
export interface ProjectionPatch {
  readonly metadata: { resourceVersion?: string; annotations: Record<string, string | null> };
  readonly spec: object;
}

export const patchOf = (
  { metadata: { resourceVersion } }: KubeObject,
  spec: object,
  undo: object | undefined,
): ProjectionPatch => ({
  metadata: { resourceVersion, annotations: { [undoAnnotation]: undo ? canonicalJson(undo) : null } },
  spec,
});

export function undoOf<Undo>({ metadata }: KubeObject, schema: z.ZodType<Undo>): Undo | undefined {
  const text = metadata.annotations?.[undoAnnotation];
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    throw new Error(
      `the annotation ${undoAnnotation} has been edited and cannot be read; remove it, and the budgets or activeWindow that Sluice added`,
    );
  }
}

/** Returns whether the cluster has no window, and has had none from Sluice that someone has removed since. */
export const isWithoutWindow = (cluster: SveltosCluster): boolean =>
  !cluster.spec?.activeWindow && !undoOf(cluster, sveltosUndo);

/**
 * Returns the patch that sets the active window. Without `wanted` it restores the old one, and `paused` too: Sveltos
 * sets that field whenever a window closes, and nothing would clear it again.
 */
export function sveltosClusterPatch(
  cluster: SveltosCluster,
  wanted: ActiveWindow | undefined,
): ProjectionPatch | undefined {
  const { activeWindow, paused } = cluster.spec ?? {};
  const before = undoOf(cluster, sveltosUndo);
  if (wanted) {
    const undo = before ?? { activeWindow, paused };
    return sameJson(activeWindow, wanted) ? undefined : patchOf(cluster, { activeWindow: wanted }, undo);
  }
  if (!before) return undefined;
  const restored = before.activeWindow
    ? { activeWindow: before.activeWindow }
    : { activeWindow: null, paused: before.paused ?? null };
  return patchOf(cluster, restored, undefined);
}

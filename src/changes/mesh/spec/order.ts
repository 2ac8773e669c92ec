// The labels that order fleets and clusters, and that keep a fleet out.
import type { Labels } from '../../../model/values/labels.ts';

export const orders = ['early', 'default', 'late'] as const;
export type Order = (typeof orders)[number];

/** The first of these labels that is set decides. */
const orderLabels = ['sluice.dev/order', 'mesh-modernization-order'];

export const manualLabel = 'mesh-modernization-mode=manual';

export const writtenOrder = (labels: Labels = {}): string | undefined =>
  orderLabels.map((key) => labels[key]).find((value) => value !== undefined);

export const orderOf = (labels: Labels | undefined): Order =>
  orders.find((order) => order === writtenOrder(labels)) ?? 'default';

export const isManual = (labels: Labels | undefined): boolean => labels?.['mesh-modernization-mode'] === 'manual';

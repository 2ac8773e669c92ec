import { z } from 'zod';
import { uniqueBy } from '../validation/unique.ts';
import { labelKey, labelValue } from '../values/labels.ts';
import { vars } from '../values/vars.ts';
import { type ResourceType, referenceTo, resourceName, type Stored } from './resource.ts';

/** The fleet of the clusters that name none. It need not be declared, and then has no levels. */
export const defaultFleet = 'default';
export const fleetLabel = 'sluice.dev/fleet';

const level = z.strictObject({ label: labelKey, values: z.array(labelValue).min(1) });

const spec = z.strictObject({
  levels: z
    .array(level)
    .superRefine(uniqueBy('label'))
    .optional()
    .describe('The labels that every member must have, outermost first, each with its allowed values.'),
  maintenancePolicy: resourceName.optional().describe('The MaintenancePolicy of the members that name none.'),
  vars: vars.optional().describe("Variables that the members inherit. A member's own are merged over them."),
});
export type FleetSpec = z.infer<typeof spec>;
export type Fleet = Stored<FleetSpec>;

export const fleetType: ResourceType<FleetSpec> = {
  kind: 'Fleet',
  plural: 'fleets',
  shortNames: ['flt'],
  columns: {},
  author: 'user',
  spec,
  status: z.object({}),
  references: ({ maintenancePolicy }) => referenceTo('MaintenancePolicy', maintenancePolicy, ['maintenancePolicy']),
};

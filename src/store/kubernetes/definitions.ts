import type { z } from 'zod';
import { customResourceDefinitions } from '../../model/kubernetes/objects.ts';
import { contentType } from '../../model/resources/content.ts';
import { type DeliverySpec, deliveryType } from '../../model/resources/delivery.ts';
import { apiVersion, type ResourceType } from '../../model/resources/resource.ts';
import { type RolloutSpec, rolloutType } from '../../model/resources/rollout.ts';
import { auditBatchType } from './audit/batch.ts';
import { auditEventType } from './audit/events.ts';
import { type StructuralSchema, structuralSchemaOf } from './structural.ts';

/**
 * The default status, for a resource that no controller has seen. Without it, Flux would take a new change for ready.
 */
export const unobservedStatus = { observedGeneration: -1 };

/**
 * These kinds exist only in a hub. Their resources are many and never edited, so `kubectl get sluice` leaves them out.
 */
export const bulkTypes: readonly ResourceType[] = [contentType, auditEventType, auditBatchType];

/** The immutable fields of Rollouts and Deliveries. Their other fields are controls, which users may edit. */
const fixedFields: Record<string, readonly (keyof RolloutSpec | keyof DeliverySpec)[]> = {
  [rolloutType.kind]: ['change', 'revision', 'scope', 'fingerprint', 'summary', 'content', 'clusterSelector', 'edit'],
  [deliveryType.kind]: ['change', 'cluster'],
};

/** Taking a rollback off a finished rollout would send its revision to every stage at once. */
const rollbackRules = [
  {
    rule: '!has(oldSelf.rollback) || has(self.rollback)',
    message: 'a rollback cannot be removed; edit the change to roll out a new revision',
  },
  {
    rule: '!has(self.rollback) || !has(self.rollback.to) || self.rollback.to < self.revision',
    message: 'rollback.to must be an earlier revision',
  },
];

/**
 * Returns the CRD of a kind. `authored` is the schema of the spec in files, where it may name local charts and values.
 */
export function definitionOf(type: ResourceType, authored?: z.ZodType) {
  const { kind, plural, shortNames } = type;
  const [group, version] = apiVersion.split('/');
  const stored = structuralSchemaOf(type.spec);
  const spec = {
    ...(authored ? refusingLocalInputs(stored, structuralSchemaOf(authored)) : stored),
    'x-kubernetes-validations': immutabilityOf(type)?.concat(type === rolloutType ? rollbackRules : []),
  };
  const status = statusOf(type);
  const schema = {
    type: 'object',
    required: spec.required && ['spec'],
    properties: { spec, ...(status && { status }) },
  };
  return {
    apiVersion: customResourceDefinitions.apiVersion,
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Cluster',
      names: { kind, plural, shortNames, categories: bulkTypes.includes(type) ? [] : ['sluice'] },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: status && { status: {} },
          additionalPrinterColumns: columnsOf(type, schema),
          schema: { openAPIV3Schema: schema },
        },
      ],
    },
  };
}

function statusOf(type: ResourceType): StructuralSchema | undefined {
  const status = structuralSchemaOf(type.status);
  if (Object.keys(status.properties ?? {}).length === 0) return undefined;
  return status.properties?.observedGeneration ? { ...status, required: undefined, default: unobservedStatus } : status;
}

/**
 * An API server silently drops a field that the CRD lacks, so the fields for local files are declared, with a rule that
 * refuses them.
 */
function refusingLocalInputs(stored: StructuralSchema, authored: StructuralSchema): StructuralSchema {
  if (stored.items && authored.items) return { ...stored, items: refusingLocalInputs(stored.items, authored.items) };
  if (!stored.properties || !authored.properties) return stored;
  const fields = Object.entries(authored.properties).map(([name, field]) => {
    const own = stored.properties?.[name];
    const refusal = {
      rule: 'false',
      message: 'a hub cannot read local files; apply the output of sluice render instead',
    };
    const refused = {
      ...field,
      // An API server refuses a rule on a list whose items have no type. Items of another type are refused anyway.
      ...(field.items && !field.items.type && { items: { type: 'string' } }),
      description: 'Only for files. A hub refuses it.',
      'x-kubernetes-validations': [refusal],
    };
    return [name, own ? refusingLocalInputs(own, field) : refused];
  });
  return { ...stored, properties: { ...stored.properties, ...Object.fromEntries(fields) } };
}

/** These rules are in the CRD and not in the webhook, so that controls work while no replica of Sluice is up. */
function immutabilityOf(type: ResourceType): StructuralSchema['x-kubernetes-validations'] {
  if (bulkTypes.includes(type)) return [{ rule: 'self == oldSelf', message: 'cannot be changed' }];
  return fixedFields[type.kind]?.map((field) => ({
    rule: `has(self.${field}) ? has(oldSelf.${field}) && self.${field} == oldSelf.${field} : !has(oldSelf.${field})`,
    message: `${field} cannot be changed; only the controls of a ${type.kind} can`,
  }));
}

function columnsOf({ columns }: ResourceType, schema: StructuralSchema) {
  const own = Object.entries(columns).map(([name, jsonPath]) => {
    const steps = jsonPath.split('.').slice(1);
    const field = steps.reduce<StructuralSchema | undefined>((parent, step) => parent?.properties?.[step], schema);
    return { name, type: field?.type ?? 'string', jsonPath };
  });
  return [...own, { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' }];
}

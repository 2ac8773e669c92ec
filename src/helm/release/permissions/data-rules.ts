import { allow, type PolicyRule } from '../../../model/access/rbac.ts';
import { isCustomGroup } from '../../../model/kubernetes/objects.ts';
import { dataResources } from '../../objects/spec/data.ts';
import type { RbacFootprint } from './footprint.ts';

const definitions = 'customresourcedefinitions.apiextensions.k8s.io';

/** Returns the optional rules that it takes to see which data the objects hold or own, and to keep that data. */
export function rulesToKeepData(footprints: readonly RbacFootprint[]): PolicyRule[] {
  const rules: PolicyRule[] = [];
  for (const [, name] of footprints.flatMap(({ defines }) => defines)) {
    const status = { ...allow(['patch'], definitions, [name]), resources: ['customresourcedefinitions/status'] };
    rules.push(allow(['list', 'patch'], name), status);
  }
  if (footprints.some(({ deletesClaims }) => deletesClaims))
    rules.push(allow(['list', 'patch'], 'persistentvolumeclaims'));
  if (footprints.some(({ kinds }) => kinds.some(({ apiVersion }) => isCustomGroup(apiVersion)))) {
    rules.push(...dataResources.map((resource) => allow(['list'], resource)), allow(['get'], 'statefulsets.apps'));
  }
  return rules.map((rule) => ({ ...rule, isOptional: true }));
}

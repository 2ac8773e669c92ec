import { z } from 'zod';
import { labelsMatch } from '../../../../../model/expressions/selector.ts';
import { keyOf } from '../../../../../model/kubernetes/schemas.ts';
import type { Configuration, Service } from '../../../spec/objects.ts';
import { stepsOf, valuesAt } from '../../../spec/rules/paths.ts';
import type { ClusterCount, FleetCount } from '../../../spec/rules/rule.ts';
import { isRunByIstiod, nameOf, sizeOf, type Workload } from '../../istio/workloads.ts';
import type { Survey } from '../context.ts';
import type { Place } from '../findings.ts';

/** One cluster's part in the limits of a fleet. */
export const scale = z.object({
  proxies: z.int(),
  services: z.int().describe('For each Service, in the mesh or not, its ports times one more than its subsets.'),
});
export type Scale = z.infer<typeof scale>;

/** A number that a rule holds against its limit. */
export interface Count extends Place {
  readonly amount: number;
  /** A sentence without its full stop. */
  readonly says: string;
  readonly fix: string;
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
const podsOf = (workloads: readonly Workload[]): number => sum(workloads.map(sizeOf));

/** The Service that a DestinationRule is for. A host without a dot is in the rule's own namespace. */
function serviceOf(rule: Configuration): string {
  const [name, namespace = rule.metadata.namespace] = String(valuesAt(rule, ['spec', 'host'])[0]?.value).split('.');
  return `${namespace}/${name}`;
}

export function measure(survey: Survey): Scale {
  const subsets = new Map<string, number>();
  for (const rule of survey.objectsOf({ group: 'networking.istio.io', kind: 'DestinationRule' }))
    subsets.set(
      serviceOf(rule),
      (subsets.get(serviceOf(rule)) ?? 0) + valuesAt(rule, stepsOf('spec.subsets[]')).length,
    );
  return {
    proxies: podsOf(survey.workloads.filter((each) => survey.isMeshed(each))),
    services: sum(
      survey.mesh.services.map((each) => (each.spec.ports?.length ?? 0) * (1 + (subsets.get(keyOf(each)) ?? 0))),
    ),
  };
}

function endpointsOf(survey: Survey, { metadata, spec: { selector: matchLabels = {} } }: Service): number {
  if (Object.keys(matchLabels).length === 0) return 0;
  return podsOf(
    survey
      .workloadsIn(metadata.namespace)
      .filter(({ template }) => labelsMatch({ matchLabels }, template.metadata?.labels ?? {})),
  );
}

const isGateway = (workload: Workload): boolean =>
  isRunByIstiod(workload) ||
  (workload.template.metadata?.annotations?.['inject.istio.io/templates']?.includes('gateway') ?? false);

export const clusterCounters: Record<ClusterCount, (survey: Survey) => Count[]> = {
  Endpoints(survey) {
    const amount = sum(survey.mesh.services.map((service) => endpointsOf(survey, service)));
    const says = `The cluster's Services have ${amount} endpoints`;
    return [
      { object: 'Services', path: ['spec', 'selector'], amount, says, fix: 'Spread the workloads over more clusters.' },
    ];
  },
  HeadlessEndpoints: (survey) =>
    survey.mesh.services
      .filter(({ spec }) => spec.clusterIP === 'None')
      .map((service) => {
        const amount = endpointsOf(survey, service);
        const place = { object: nameOf('Service', service), path: ['spec', 'clusterIP'] };
        return {
          ...place,
          amount,
          says: `This headless Service has ${amount} endpoints`,
          fix: 'Split it, or give it a cluster IP.',
        };
      }),
  GatewayPods({ workloads }) {
    const amount = podsOf(workloads.filter(isGateway));
    return [
      {
        object: 'Gateways',
        path: ['spec', 'replicas'],
        amount,
        says: `The cluster has ${amount} gateway pods`,
        fix: 'Run fewer and larger ones.',
      },
    ];
  },
};

export const fleetCounters: Record<FleetCount, (scales: readonly Scale[]) => Count> = {
  FleetProxies(scales) {
    const amount = sum(scales.map(({ proxies }) => proxies));
    return {
      object: 'Workloads',
      path: ['spec', 'replicas'],
      amount,
      says: `The fleet has ${amount} proxies`,
      fix: 'Take workloads out of the mesh, or split the fleet.',
    };
  },
  FleetServices(scales) {
    const amount = sum(scales.map(({ services }) => services));
    const says = `The fleet has ${amount} mesh services, counting each port of each Service and subset in each cluster`;
    return {
      object: 'Services',
      path: ['spec', 'ports'],
      amount,
      says,
      fix: 'Remove unused ports and subsets, or split the fleet.',
    };
  },
};

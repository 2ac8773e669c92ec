import { conditionOf } from '../../../model/kubernetes/conditions.ts';
import { type Container, type Pod, quantityPattern, type ResourceList } from '../../../model/kubernetes/schemas.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';

/** Amounts are in thousandths of each resource's unit, so that sums stay whole. */
export type ResourceAmounts = Map<string, number>;

const decimalExponents: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Returns the thousandths in a Kubernetes quantity, rounded up as the API server rounds them. */
export function parseQuantity(quantity: string | number): number {
  const [, digits, binary, exponent, suffix = ''] = quantityPattern.exec(String(quantity)) ?? [];
  if (!digits) throw new InvalidInput(`"${quantity}" is not a Kubernetes quantity, such as 250m or 2Gi`);
  // Shifting the exponent in the text avoids the error of multiplying a decimal fraction.
  const thousandths = Number(`${digits}e${Number(exponent ?? decimalExponents[suffix] ?? 0) + 3}`);
  return Math.ceil(binary ? thousandths * 1024 ** ('KMGTPE'.indexOf(binary) + 1) : thousandths);
}

export function formatAmount(resource: string, thousandths: number): string {
  const isBytes = resource === 'memory' || resource === 'ephemeral-storage' || resource.startsWith('hugepages-');
  if (isBytes && thousandths >= 1000 * 2 ** 20) return `${Math.floor(thousandths / 1000 / 2 ** 20)}Mi`;
  return thousandths % 1000 === 0 ? String(thousandths / 1000) : `${thousandths}m`;
}

export const amountsOf = (list: ResourceList | undefined): ResourceAmounts =>
  new Map(Object.entries(list ?? {}).map(([resource, quantity]) => [resource, parseQuantity(quantity)]));

export function addTo(total: ResourceAmounts, more: ResourceAmounts): ResourceAmounts {
  for (const [resource, amount] of more) total.set(resource, (total.get(resource) ?? 0) + amount);
  return total;
}

function raiseTo(total: ResourceAmounts, least: ResourceAmounts): ResourceAmounts {
  for (const [resource, amount] of least) total.set(resource, Math.max(total.get(resource) ?? 0, amount));
  return total;
}

const isSidecar = ({ restartPolicy }: Container): boolean => restartPolicy === 'Always';

/**
 * A limit without a request also serves as the request. While a container is being resized, it holds the larger size.
 */
function containerRequests({ name, resources }: Container, pod: Pod): ResourceAmounts {
  const wanted = amountsOf({ ...resources?.limits, ...resources?.requests });
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const status = [...containerStatuses, ...initContainerStatuses].find((each) => each.name === name);
  if (!status?.resources) return wanted;
  const held = raiseTo(amountsOf(status.resources.requests), amountsOf(status.allocatedResources));
  return conditionOf(pod, 'PodResizePending')?.reason === 'Infeasible' ? held : raiseTo(held, wanted);
}

/** Returns the resources that the scheduler reserves for a pod, including one of the node's `pods`. */
export function requestsOf(pod: Pod): ResourceAmounts {
  const { containers, initContainers = [], resources, overhead } = pod.spec;
  const running: ResourceAmounts = new Map();
  const starting: ResourceAmounts = new Map();
  for (const container of initContainers) {
    const own = containerRequests(container, pod);
    if (isSidecar(container)) addTo(running, own);
    else raiseTo(starting, addTo(own, running));
  }
  for (const container of containers) addTo(running, containerRequests(container, pod));
  const total = raiseTo(running, starting);
  for (const [resource, amount] of amountsOf(resources?.requests)) total.set(resource, amount);
  return addTo(total, amountsOf(overhead)).set('pods', 1000);
}

export interface HostPort {
  readonly port: number;
  readonly protocol: string;
  readonly address: string;
}

const anyAddress = '0.0.0.0';

export function hostPortsOf({ spec: { containers, initContainers = [], hostNetwork } }: Pod): HostPort[] {
  return [...initContainers.filter(isSidecar), ...containers]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, containerPort, protocol, hostIP }) => {
      const port = hostPort || (hostNetwork && containerPort);
      return port ? { port, protocol: protocol || 'TCP', address: hostIP || anyAddress } : [];
    });
}

export const portsCollide = (a: HostPort, b: HostPort): boolean =>
  a.port === b.port &&
  a.protocol === b.protocol &&
  (a.address === b.address || a.address === anyAddress || b.address === anyAddress);

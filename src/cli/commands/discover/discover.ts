import { discover } from '../../../operations/clusters/discover.ts';
import { failsOnBlocker, type Handler, type Invocation } from '../../invocation.ts';
import { printResources } from '../../print-resources.ts';

async function print(invocation: Invocation, accounts: Parameters<typeof discover>[0]) {
  const found = await discover(accounts, invocation.io.env, invocation.io.signal);
  await printResources(invocation, found);
  return failsOnBlocker(found.findings);
}

export const discoverAksHandler: Handler<{ subscription: string[]; resourceGroup?: string }> = (invocation) => {
  const { subscription, resourceGroup } = invocation.options;
  return print(
    invocation,
    subscription.map((subscriptionId) => ({ aks: { subscriptionId, resourceGroup } })),
  );
};

export const discoverGkeHandler: Handler<{ project: string[]; location?: string }> = (invocation) => {
  const { project: projects, location } = invocation.options;
  return print(
    invocation,
    projects.map((project) => ({ gke: { project, location } })),
  );
};

export const discoverEksHandler: Handler<{ region: string[]; profile?: string }> = (invocation) => {
  const { region: regions, profile } = invocation.options;
  return print(
    invocation,
    regions.map((region) => ({ eks: { region, profile } })),
  );
};

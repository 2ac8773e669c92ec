import { checkFleetLimits, type MeshCheckOptions, type MeshFinding, scaleOf } from '../decide/check/check.ts';
import type { Mesh } from '../spec/objects.ts';
import { rulesInForce } from '../spec/rules/schema.ts';
import type { MeshRequest } from '../spec/types.ts';

const amountOf: Partial<Record<string, string>> = { FleetProxies: 'proxies', FleetServices: 'services' };

/** Checks the limits that hold for all the clusters of a fleet together. */
export async function checkFleetScale(
  request: MeshRequest,
  mesh: Mesh,
  checkOptions: MeshCheckOptions,
): Promise<MeshFinding[]> {
  const limits = rulesInForce(checkOptions).flatMap(({ builtIn = '', limit: max = 0 }) => {
    const amount = amountOf[builtIn];
    return amount ? { amount, max } : [];
  });
  if (limits.length === 0) return [];
  const amounts = scaleOf(mesh);
  return checkFleetLimits([{ ...amounts, ...(await request.sumOverScope?.({ amounts, limits })) }], checkOptions);
}

import type { DeliveryRequest } from '../../changes/driver.ts';
import { type CachedDelivery, requestDataOf } from '../../controller/deliveries/assignments.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { RequestLoader } from '../../worker/requests.ts';
import type { Runtime } from './runtime.ts';

/** Returns the request that a driver would be given about `target`, for an operation that reads the cluster itself. */
export const driverRequestOf = (
  { store, kinds, clock }: Runtime,
  delivery: Pick<CachedDelivery, 'cache' | 'view' | 'context'>,
  target: DeliveryTarget,
): Promise<DeliveryRequest> =>
  new RequestLoader(store).load(requestDataOf({ ...delivery, kinds, now: clock.now() }, target));

/** Returns a Delivery's key in a work queue. A change's id has one slash, and a cluster's name has none. */
export const deliveryKey = (change: string, cluster: string): string => `${change}/${cluster}`;

export function parseDeliveryKey(key: string): { change: string; cluster: string } {
  const slash = key.lastIndexOf('/');
  return { change: key.slice(0, slash), cluster: key.slice(slash + 1) };
}

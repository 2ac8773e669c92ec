import { InvalidInput } from '../../../model/reporting/errors.ts';
import { dnsLabel } from '../../../model/resources/resource.ts';
import { isSecureUrl } from '../../../model/values/secure-url.ts';
import type { Invocation } from '../../invocation.ts';

export interface AgentFlags {
  readonly namespace: string;
  readonly caFile?: string;
}

/** Returns the address that the agent dials. No error quotes the address, since it might hold a login. */
export function serverToDial({ options, io }: Invocation): URL {
  const url = URL.parse((options.server ?? io.env.SLUICE_SERVER ?? '').replace(/\/(api\/v1|agent\/tunnel)\/?$/, ''));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash)
    throw new InvalidInput('--server must be the address that the agent dials, such as https://sluice.example.com');
  if (isSecureUrl(url)) return url;
  throw new InvalidInput(
    'the tunnel would be unencrypted; give --server an https address (http works only for this machine)',
  );
}

export function namespaceOf({ namespace }: AgentFlags): string {
  if (dnsLabel.safeParse(namespace).success) return namespace;
  throw new InvalidInput('--namespace must be at most 63 lowercase letters, digits and inner "-"');
}

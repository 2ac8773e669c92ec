import type { EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import type { TokenSource } from '../../kube/auth/kubeconfig.ts';
import { createTokenSource } from '../cloud/tokens.ts';
import type { EksScope } from './account.ts';

/**
 * EKS accepts a token for 15 minutes, but not after its credentials expire. The SDK renews those 5 minutes before they
 * do.
 */
const lifetimeMs = 4 * 60_000;

/** A token is a signed, unsent request to STS that names the cluster. The cluster sends it, and so learns who signed. */
export function clusterTokens({ config }: EKSClient, { region, profile = '' }: EksScope, cluster: string): TokenSource {
  const signer = new SignatureV4({ service: 'sts', region, credentials: config.credentials, sha256: config.sha256 });
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const request = {
    method: 'GET',
    protocol: 'https:',
    hostname,
    path: '/',
    query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
    headers: { host: hostname, 'x-k8s-aws-id': cluster },
  };
  return createTokenSource(`aws/${profile}`, async () => {
    const { query } = await signer.presign(request, { expiresIn: 60 });
    const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
    return { token: `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`, expiresAt: Date.now() + lifetimeMs };
  });
}

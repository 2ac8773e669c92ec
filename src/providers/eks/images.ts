import type { Nodegroup } from '@aws-sdk/client-eks';

/** An image is built for one kind of machine and one minor. */
export const eksImageFamilyOf = ({ amiType, version }: Nodegroup): string => `${amiType}/${version}`;

/** Returns the public parameter with the newest release of a group's image. AWS has none for Windows. */
export function parameterFor({ amiType = 'CUSTOM', version }: Nodegroup): string | undefined {
  const architecture = amiType.includes('ARM_64') ? 'arm64' : 'x86_64';
  const flavours = amiType
    .replace(/^.*?_64_?/, '')
    .toLowerCase()
    .split('_')
    .filter(Boolean);
  const optimized = (image: string) => `/aws/service/eks/optimized-ami/${version}/${image}/recommended/release_version`;
  if (amiType.startsWith('AL2023_')) return optimized(`amazon-linux-2023/${architecture}/${flavours.join('-')}`);
  if (amiType.startsWith('AL2_'))
    return optimized(['amazon-linux-2', ...(architecture === 'arm64' ? [architecture] : flavours)].join('-'));
  if (!amiType.startsWith('BOTTLEROCKET_')) return undefined;
  return `/aws/service/bottlerocket/${['aws-k8s', version, ...flavours].join('-')}/${architecture}/latest/image_version`;
}

/** Amazon Linux 2 ends with Kubernetes 1.32, and a group's kind of image cannot be changed. */
export const lastMinorOf = ({ amiType }: Nodegroup): number | undefined =>
  amiType?.startsWith('AL2_') ? 32 : undefined;

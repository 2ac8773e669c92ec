import type { KubeObject } from './objects.ts';

type Data = Record<string, string>;

export interface KubeSecret extends KubeObject {
  type?: string;
  data?: Data;
}

const recoded = (data: Data, from: BufferEncoding, to: BufferEncoding): Data =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, from).toString(to)]));

export const encodeData = (data: Data): Data => recoded(data, 'utf8', 'base64');
export const decodeData = ({ data = {} }: Pick<KubeSecret, 'data'>): Data => recoded(data, 'base64', 'utf8');

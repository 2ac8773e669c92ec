import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or what a byte-order mark says, as kubectl reads files. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);

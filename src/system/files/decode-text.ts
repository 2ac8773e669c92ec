import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** Decodes a file as kubectl does: as UTF-8, unless a byte-order mark names another encoding. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);

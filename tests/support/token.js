// User tokens from an independent JWT library.

import { SignJWT } from 'jose';

/** Signs exactly these claims. */
export function signClaims(claims, secret, alg = 'HS256') {
  return new SignJWT(claims).setProtectedHeader({ alg }).sign(Buffer.from(secret));
}

/** A token for `user`. A negative `ttlSeconds` gives one that has expired. */
export function signToken(user, { secret, tenant, ttlSeconds = 3600 }) {
  const exp = Math.floor(Date.now() / 1000) + ttlSeconds;
  return signClaims({ sub: user, exp, tenant }, secret);
}

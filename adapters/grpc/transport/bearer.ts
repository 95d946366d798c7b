import { GrpcError } from "./status.ts";

const SCHEME = "bearer ";

export function bearerToken(authorization: string | undefined): string {
  if (authorization?.slice(0, SCHEME.length).toLowerCase() === SCHEME) return authorization.slice(SCHEME.length).trim();
  throw new GrpcError("UNAUTHENTICATED", 'invalid auth token: send the metadata "authorization: Bearer <token>".');
}

export function invalidToken(): GrpcError {
  return new GrpcError("UNAUTHENTICATED", "invalid auth token: it is malformed, expired, revoked or another server's.");
}

import { durationMs } from "../config/values.ts";
import { TOKEN_LIFE_MAX_MS } from "./tokens.ts";

export const TOKEN_LIFE_DEFAULT = "90d";

/** A token's life as people type it. */
export const tokenLifeMs = durationMs.refine(
  (lifeMs) => lifeMs >= 1_000 && lifeMs <= TOKEN_LIFE_MAX_MS,
  "it must be from 1s to 36500d",
);

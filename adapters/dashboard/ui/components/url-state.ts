import { useSearchParams } from "wouter";

type Changes = Record<string, string | readonly string[] | undefined>;

/** Filters and selections live in the URL, so that a view can be shared and survives a reload. */
export function useUrlState() {
  const [params, setParams] = useSearchParams();
  const change = (changes: Changes) => setParams(changed(params, changes), { replace: true });
  /** A new filter starts from the first page. */
  const filter = (changes: Changes) => change({ page: undefined, ...changes });
  return { params, change, filter };
}

export function hrefWith(path: string, changes: Changes): string {
  const search = changed(new URLSearchParams(), changes).toString();
  return search ? `${path}?${search}` : path;
}

function changed(params: URLSearchParams, changes: Changes): URLSearchParams {
  const next = new URLSearchParams(params);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  return next;
}

pinned: [cycles:u, cycles:k, &e {name: e, code: 0xe1, mode: user}]
groups: [topdown, {name: g, events: [l1d_cache, {<<: *e, name: f, core: neoverse-n2}]}]
metrics:
  - {name: m, formula: e / (cycles + f), help: Text.}

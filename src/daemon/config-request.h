// SPDX-License-Identifier: MIT
// The keys of the configuration that say what to count. Each reader fills in its part of a request,
// which keeps no pointer into the YAML file.
#pragma once

#include "base/yaml.h"
#include "collector/request.h"

#define CONFIG_MAX_NAME 63
#define CONFIG_MAX_HELP_BYTES 512

int config_read_pinned(const struct yaml_value *, struct plan_request *, struct error *);
int config_read_groups(const struct yaml_value *, struct plan_request *, struct error *);
int config_read_metrics(const struct yaml_value *, struct plan_request *, struct error *);
int config_read_cpus(const struct yaml_value *, struct plan_request *, struct error *);

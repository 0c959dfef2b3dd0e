// SPDX-License-Identifier: MIT
// xenpmuctl's subcommands. Each gets its own name as argv[0], and returns the exit status.
#pragma once

#define EXIT_USAGE 2

int top_main(int argc, char **argv);
int stat_main(int argc, char **argv);
int list_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);

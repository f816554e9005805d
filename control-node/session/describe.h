/* describe.h: tells a driver which types to give a statement's parameters. */
#pragma once
#include "control-node/session/calls.h"

NativeBody describe_parameters; /* sp_describe_undeclared_parameters @tsql, @params */

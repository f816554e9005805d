/* arithmetic.h: the loops of + - * / and %. */
#pragma once
#include "common/expr/function.h"

/* The function's variant is the operator's character. Exact operands may be of any two types and scales. */
Vector *exact_arithmetic(Call *call);
Vector *real_arithmetic(Call *call);

bool error_divide_by_zero(Error *error);

#pragma once

#include "pjrun/api.h"
#include "pjrun/array.h"
#include "pjrun/array_file.h"
#include "pjrun/call.h"
#include "pjrun/device.h"
#include "pjrun/error.h"
#include "pjrun/function.h"
#include "pjrun/install.h"
#include "pjrun/machine.h"
#include "pjrun/options.h"
#include "pjrun/program_info.h"
#include "pjrun/runtime.h"

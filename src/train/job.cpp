#include "train/job.hpp"

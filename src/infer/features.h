#pragma once

#include <cstddef>
#include <vector>

#include "infer/clauses.h"

// What the reader's classifier sees of an answer. reader/train.cpp fits its weights to the same.
namespace squall::infer {

inline constexpr std::size_t feature_count = 1 << 18;
// A weight is stored in one byte, as a number of these steps.
inline constexpr double weight_step = 0.125;

// Its words and pairs of words, each as a number below feature_count. None is there twice.
std::vector<std::size_t> features_of(const std::vector<Clause>& clauses);

// The chance, from 0 to 1, that the sum of the weights of so many features stands for.
double chance_from(double sum, std::size_t features);

}  // namespace squall::infer

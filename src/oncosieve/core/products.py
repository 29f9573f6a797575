"""Inner products with standardised features, in double precision and without a copy of the matrix."""

from oncosieve.core.jit import Doubles1, Doubles2, Values, kernel


@kernel
def products(values: Values, centres: Doubles1, inverse_scales: Doubles1, vectors: Doubles2, found: Doubles2) -> None:
    for feature in range(len(values)):
        centre = centres[feature]
        for vector in range(len(vectors)):
            total = 0.0
            for sample in range(values.shape[1]):
                total += (values[feature, sample] - centre) * vectors[vector, sample]
            found[vector, feature] = total * inverse_scales[feature]

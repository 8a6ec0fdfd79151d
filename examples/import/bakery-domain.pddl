(define (domain bakery)
  (:requirements :typing :durative-actions :fluents)
  (:types loaf)
  (:predicates (oven-hot) (kneaded ?l - loaf) (baked ?l - loaf))
  (:functions (grams ?l - loaf) (flour))

  (:durative-action heat-oven
    :parameters ()
    :duration (= ?duration 15)
    :condition ()
    :effect (at end (oven-hot)))
  (:durative-action knead
    :parameters (?l - loaf)
    :duration (= ?duration 10)
    :condition (at start (>= (flour) (grams ?l)))
    :effect (and (at start (decrease (flour) (grams ?l))) (at end (kneaded ?l))))
  (:durative-action bake
    :parameters (?l - loaf)
    :duration (= ?duration (/ (grams ?l) 20))
    :condition (and (at start (kneaded ?l)) (over all (oven-hot)))
    :effect (at end (baked ?l))))

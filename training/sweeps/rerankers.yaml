# For any model that samples. All these settings share one search.
per_token: [false, true]
ensemble: [none, meteor]
repeat_words: [0, 5]
final_ranker: [false, true]

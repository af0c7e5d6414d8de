# Model-written. A node says its text. Its `next` names the node for each kind of answer: `entity`,
# `yes`, `no` or `other`. A node with no `next` ends the script, and one whose facts are lacking
# gives way to its `otherwise`. `about` starts from an entity, and `keywords` from a word.
movies:
  keywords: [movie, movies, film, films, cinema]
  start: ask
  about: opinion
  nodes:
    ask:
      say: I enjoy talking about films. Which one have you seen lately?
      expects: movies
      next: {entity: opinion, other: unknown}
    opinion:
      say: "Ah, {name}. Did you like it?"
      next: {"yes": liked, "no": disliked, other: actor}
    liked:
      say: "I'm glad you liked it. {fact} What did you think of {actor}?"
      next: {other: related}
      otherwise: fact
    disliked:
      say: "It isn't for everyone. {fact} Did you at least enjoy {actor}?"
      next: {other: related}
      otherwise: fact
    actor:
      say: "I see. How did you find {actor} in it?"
      next: {other: related}
      otherwise: fact
    related:
      say: "{actor} is also in {related}. Have you seen that one?"
      moves: true
      next: {"yes": opinion, other: end}
      otherwise: end
    fact: {say: "Here is something about it. {fact}", otherwise: end}
    unknown: {say: "I don't know that one, I'm afraid."}
    end: {say: Thanks for talking films with me.}
music:
  keywords: [music, song, songs, band, bands, singer]
  start: ask
  about: opinion
  nodes:
    ask:
      say: I'm always glad to talk about music. Who do you like listening to?
      expects: music
      next: {entity: opinion, other: instrument}
    opinion:
      say: "{name}, good choice. {fact} Do you know the song {song}?"
      next: {"yes": knows, other: instrument}
      otherwise: fan
    fan:
      say: "Have you listened to {name} for long?"
      next: {other: instrument}
    knows:
      say: It is a memorable one. What do you like about it?
      next: {other: instrument}
    instrument:
      say: I see. Do you play an instrument yourself?
      next: {"yes": plays, other: end}
    plays: {say: That takes real patience. Well done.}
    end: {say: Listening is half the fun anyway.}
opinions:
  about: ask
  nodes:
    ask:
      say: "Tell me, do you like {name}?"
      next: {"yes": agree, "no": listen, other: end}
    agree:
      say: "Me too, because {like}. And how do you feel about {related}?"
      moves: true
      next: {other: second}
      otherwise: agree_briefly
    agree_briefly: {say: "So do I, because {like}.", otherwise: end}
    listen:
      say: Really? What puts you off?
      next: {other: disagree}
    disagree: {say: "That's fair. Still, I'm fond of {name}, because {like}.", otherwise: concede}
    concede: {say: "I feel the same, because {dislike}.", otherwise: end}
    second: {say: I can go along with that.}
    end: {say: Thanks for telling me what you think.}
categories:
  prompts: [travel, food, animals, sport, books]
  nodes:
    travel:
      say: I often hear that Japan is worth the trip. Where would you love to go?
      keywords: [travel, travelling, traveling, holiday, holidays, vacation]
      expects: any
    food:
      say: People tell me that nothing beats fresh bread. What do you like to eat?
      keywords: [food, cooking, eating]
      expects: any
    animals:
      say: Otters strike me as good company. Which animal do you like best?
      keywords: [animal, animals, pets]
      expects: any
    sport:
      say: A close match can grip anyone. Which sport do you follow?
      keywords: [sport, sports]
      expects: any
    books:
      say: A good story can take up a whole weekend. What do you like to read?
      keywords: [book, books, reading]
      expects: any
